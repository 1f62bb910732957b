package view

// This file sorts the tables under the questions that a reader asks, for the text and the page alike.

import (
	"fmt"
	"slices"

	"github.com/omptel/omptel/report"
)

// question is a group of sections. Its Note explains the columns that they share.
type question struct {
	Title, Note string
	Sections    []section
}

// The brief report has room for a table from this share of the time on, and for the holders of memory from this peak on.
const (
	briefShare     = 0.1
	briefPeakBytes = 10e6
)

// questions returns all that there is to show, with at most limit rows in a table unless limit is 0.
// A new table needs only an entry here.
func (v runView) questions(limit int) []question {
	all, hostCode := v.Total.Time+v.HostTime, v.Time[report.InHostCode]+v.Time[report.Unknown]
	moving := v.Total.Transfers().Time + v.Total.Allocations.Time
	// A section's weight is the time that it is about. The brief report shows so many rows of a weighty one.
	of := func(t table, weight report.Duration, briefRows int) section {
		if v.share(weight).Value < briefShare {
			briefRows = 0
		}
		return section{table: t, negligible: v.isNegligible(weight), briefRows: briefRows}
	}
	holderRows := 0
	if v.PeakDeviceBytes >= briefPeakBytes {
		holderRows = 3
	}
	stepRows := 0
	if v.Steps != nil && v.Steps.Count > 1 && v.wallShare(v.Steps.Slowest-v.Steps.Median) >= briefShare {
		stepRows = 3
	}
	waitTables := map[string]table{}
	for _, t := range v.waitTables(limit) {
		waitTables[t.ID] = t
	}
	questions := []question{
		{"What is wrong?", "", []section{v.findingsSection(), of(v.wasteTable(), all, 0)}},
		{"Where does the time go?", v.largestNote(), []section{
			of(v.activities(), all, len(report.Parts{})),
			of(v.stepTable(limit), all, stepRows),
			of(v.callTable(limit), v.Total.Time+v.parallelTime(), 0),
			of(v.functionTable(limit), v.Total.Time+v.parallelTime(), 0),
			of(v.fileTable(limit), v.Total.Time+v.parallelTime(), 0),
			of(tableOf("lines", "By source line", v.Lines, limit, v.lineRow), all, briefLimit),
			of(v.kernelTable(limit), v.Total.Kernels.Time, 3),
			of(v.hostTable().cut(limit), hostCode, 3),
			of(v.hostFunctionTable(limit), v.HostSamples.Time, 3),
			of(v.idleTable(), all, 2),
			of(v.parallelTable(limit), v.parallelTime(), 3),
			of(v.applicationTable(limit), all, 4),
			of(tableOf("mpi", "MPI calls", byTime(v.calls(), v.LargestMPI), limit, v.totalRow("Call")), v.Total.MPI.Time, 0),
			of(waitTables["uses"], v.Total.MPI.Time, 0),
		}},
		{v.ranksQuestion(), "", []section{of(v.processTable(limit), all, briefLimit)}},
		{"What data is moved?", "", []section{
			of(tableOf("variables", "By variable", v.Variables, limit, v.variableRow), moving, 3),
			of(v.memoryTable(limit), all, holderRows),
			of(tableOf("devices", "By device", v.Devices, 0, deviceRow), v.Total.Time-v.Total.MPI.Time, 0),
			of(waitTables["messages"], v.Total.MPI.Time, 0),
			of(waitTables["sizes"], v.Total.MPI.Time, 0),
		}},
	}
	for i := range questions {
		questions[i].putNegligibleLast()
	}
	return questions
}

func (q *question) putNegligibleLast() {
	var first, last []section
	for _, s := range q.Sections {
		if s.negligible {
			last = append(last, s)
		} else {
			first = append(first, s)
		}
	}
	q.Sections = slices.Concat(first, last)
}

// answered leaves out the sections, and then the questions, that have nothing to show.
func answered(questions []question) []question {
	for i := range questions {
		questions[i].Sections = slices.DeleteFunc(questions[i].Sections, section.isEmpty)
	}
	return slices.DeleteFunc(questions, func(q question) bool { return len(q.Sections) == 0 })
}

func (v runView) findingsSection() section {
	findings := v.findingSection("findings", "Findings", v.WordedFindings())
	if trivial := v.TrivialFindings(); trivial != "" {
		findings.Lines = []string{trivial}
	} else if alarm, _ := v.Alarm(); len(v.Findings) == 0 && alarm == "" {
		findings.Lines = []string{v.NoFindings()}
	}
	findings.briefRows = openFindings
	return findings
}

func (v runView) largestNote() string {
	if v.ranks == 1 {
		return ""
	}
	return "Mean is the mean time of the ranks, and Largest is the longest time of any one rank. " +
		"The rank with the longest time in an MPI call is usually waiting for a slower rank. Counts and bytes are sums over all ranks."
}

func (v runView) ranksQuestion() string {
	if v.ranks == 1 {
		return "How do the processes differ?"
	}
	return "How do the ranks differ?"
}

func (v runView) processTable(limit int) table {
	if len(v.Processes) < 2 {
		return table{}
	}
	t := tableOf("ranks", "By process", busiest(v.Processes, limit), limit, v.processRow)
	if v.ranks > 1 {
		t.Title = "By rank"
		t.Note = fmt.Sprintf("The balance is %.2f, where 1 means that the work is even. "+
			"It is the mean time that a rank spends outside MPI, divided by the longest such time.", v.Balance)
	}
	return t
}
