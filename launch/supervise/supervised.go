package supervise

import "os"

// IsSupervised says whether this process descends from omptel run, on this host or another.
func IsSupervised() bool { return os.Getenv(addressVariable) != "" }
