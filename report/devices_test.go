package report_test

import (
	"testing"

	"github.com/omptel/omptel/analysis/devices"
	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit/expect"
)

func usingDevice(rank int64, use devices.Use) *trace {
	return newTrace("run", rank).with(format2).end(attributes{
		spans.KeyDeviceUse: devices.Encode([]devices.Use{use}), spans.KeyPeakBytes + ".0": use.Peak.Bytes(),
	})
}

func TestADeviceHasTheHoldersOfItsHighestPeakAndTheSumOfItsIdleTime(t *testing.T) {
	rank := func(number, bytes int64) *trace {
		return usingDevice(number, devices.Use{
			Peak: devices.Moment{Time: 7, Holders: []devices.Holder{{Variable: "u\x1b", File: "a.c", Line: 3, Bytes: bytes}}},
			Idle: &devices.Idle{Launching: 1, MPI: 20, Host: 300},
		})
	}
	device := reportOf(t, rank(0, 100), rank(1, 300), rank(2, 200)).Runs[0].Devices[0]
	expect.Equal(t, "holders", device.PeakHolders, []report.Holder{{Variable: "u\ufffd", Site: saved.Site{File: "a.c", Line: 3}, Bytes: 300}})
	expect.Equal(t, "rank and time", []int64{*device.PeakRank, int64(device.PeakTime)}, []int64{1, 7})
	expect.Equal(t, "idle", []report.Duration{device.IdleTime, device.Launching, device.InMPI, device.InHost}, []report.Duration{963, 3, 60, 900})
}

func TestSmallWasteIsNamedWhereThereIsNoFinding(t *testing.T) {
	tr := single().with(format2).end(attributes{spans.KeyWastePrefix + "duplicate_transfer.count": 14, spans.KeyWastePrefix + "duplicate_transfer.bytes": 112})
	expect.Contains(t, wordsOf(t, tr), "No findings. There is some waste, but it is too small or too irregular for advice: 14 duplicate transfers (112 B).")
}
