package view

// Alarm words a failure or a hang. Its heading is empty if there is none.
func (v runView) Alarm() (heading string, lines []string) { return "", nil }

func (v runView) waitTables(int) []table { return nil }
