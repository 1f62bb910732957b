package units

import "testing"

func TestQuantities(t *testing.T) {
	for _, test := range [][2]string{
		{Bytes(0), "0 B"}, {Bytes(999), "999 B"}, {Bytes(1000), "1.00 kB"}, {Bytes(9996), "10.0 kB"}, {Bytes(999_600), "1.00 MB"},
		{Seconds(0.0125), "12.5 ms"}, {Seconds(7200), "7200 s"}, {Bandwidth(24e9), "24.0 GB/s"},
		{Count(100), "100"}, {Count(1234567), "1,234,567"}, {Count(-100), "-100"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
