package terminal

import (
	"testing"

	"github.com/omptel/omptel/testkit/expect"
)

func TestOnlyWhatSteersATerminalIsReplaced(t *testing.T) {
	expect.Equal(t, "plain text", Printable("größe 行列.c:42"), "größe 行列.c:42")
	expect.Equal(t, "controls", Printable("\x1b[2J \r\n \u009b \x9b \u202e"), "�[2J �� � � �")
	expect.Equal(t, "lines", Line("one\r\n\n\ttwo\a\n"), "one two�")
}
