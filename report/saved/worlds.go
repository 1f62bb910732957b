package saved

type worldKey struct{ run, world string }

func (p *Process) worldKey() worldKey { return worldKey{p.Run, p.World} }

// Worlds splits a run's processes, which are sorted, by their launch and MPI world. P embeds a Process.
func Worlds[P interface{ worldKey() worldKey }](processes []P) (all [][]P) {
	first := 0
	for i, p := range processes {
		if i+1 == len(processes) || processes[i+1].worldKey() != p.worldKey() {
			all, first = append(all, processes[first:i+1]), i+1
		}
	}
	return all
}
