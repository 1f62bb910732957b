package units

import (
	"fmt"
	"strconv"
)

// Bytes returns a size such as "1.28 MB".
func Bytes(bytes int64) string { return scaled(float64(bytes), "B", "kB", "MB", "GB", "TB", "PB") }

// Bandwidth returns a rate such as "24.0 GB/s".
func Bandwidth(bytesPerSecond float64) string {
	return scaled(bytesPerSecond, "B/s", "kB/s", "MB/s", "GB/s", "TB/s")
}

// Seconds returns a time such as "12.5 ms".
func Seconds(seconds float64) string { return scaled(seconds*1e9, "ns", "µs", "ms", "s") }

// Percent returns a share such as "4.2%".
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Count returns a number with all its digits, such as "1,234,567".
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural returns a count with the noun that suits it.
func Plural(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Count(n) + " " + many
}

func scaled(value float64, names ...string) string {
	step := 0
	for ; value >= 999.5 && step < len(names)-1; step++ {
		value /= 1000
	}
	decimals := 0
	switch {
	case step == 0:
	case value < 9.995:
		decimals = 2
	case value < 99.95:
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, value, names[step])
}
