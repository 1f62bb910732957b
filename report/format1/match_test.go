package format1

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/omptel/omptel/report/saved"
)

// matchPlainly compares the user with every mapping, as the first release did.
func matchPlainly(user *traffic, mappings []*traffic) (best *traffic) {
	var bestScores []int64
	for _, m := range mappings {
		var scores []int64
		for _, sign := range []bool{
			user.firstAllocation != 0 && user.firstAllocation == m.firstAllocation,
			user.active.Start <= m.active.End,
			user.Variable != "" && baseName(user.Variable) == baseName(m.Variable),
			user.copies.meanBytes() == m.allocations.meanBytes(),
			user.Variable == m.Variable,
			m.Site.File == user.Site.File && m.Site.Line <= user.Site.Line,
		} {
			scores = append(scores, map[bool]int64{true: 1}[sign])
		}
		scores[5] *= m.Site.Line
		if m.active.Start <= user.active.End &&
			(best == nil || cmp.Or(slices.Compare(scores, bestScores), m.Site.Compare(best.Site), cmp.Compare(m.Variable, best.Variable)) > 0) {
			best, bestScores = m, scores
		}
	}
	return best
}

func TestMatchAgreesWithComparingEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	items := func() (all []*traffic) {
		seen := map[Item]bool{}
		for range random.IntN(25) {
			item := Item{
				saved.Site{File: []string{"", "a.c", "b.c"}[random.IntN(3)], Line: random.Int64N(6), Function: []string{"f", "g"}[random.IntN(2)]},
				[]string{"", "u", "u[0:n]", "u[:n]", "v[0:n]"}[random.IntN(5)],
			}
			start, size := random.Int64N(20), Total{Count: 1, Bytes: random.Int64N(3)}
			if !seen[item] {
				all = append(all, &traffic{
					Item: item, allocations: size, copies: size, firstAllocation: random.Uint32N(12) * random.Uint32N(2),
					active: saved.Window{Start: start, End: start + random.Int64N(5)},
				})
			}
			seen[item] = true
		}
		return all
	}
	for range 500 {
		users, mappings := items(), items()
		matches := match(users, mappings)
		for _, user := range users {
			if want := matchPlainly(user, mappings); matches[user] != want {
				t.Fatalf("%+v\nhas  %+v,\nwant %+v", user, matches[user], want)
			}
		}
	}
}
