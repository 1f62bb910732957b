package doctor

import "github.com/omptel/omptel/sampling"

func (e *examination) checkSampling() {
	const topic = "samples"
	if !e.Settings.Sampling {
		e.report(Finding{Note, topic, "OMPTEL_SAMPLING is off, so the report will not name the functions of host code", ""})
	} else if obstacle := sampling.Check(); obstacle != nil {
		e.report(Finding{Note, topic, "host code cannot be sampled, because " + obstacle.Reason + "; all else works", obstacle.Fix})
	} else {
		e.report(Finding{OK, topic, "Linux allows host code to be sampled", ""})
	}
}
