package flow

import (
	"bytes"
	"debug/elf"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

var (
	functionLine    = regexp.MustCompile(`^[0-9a-f]+ <(.+)>:$`)
	instructionLine = regexp.MustCompile(`^ *([0-9a-f]+):\t([0-9a-f ]+)\t(?:.*(?:call|bl)\s.*<(\w+)@)?`)
)

// listed is an instruction as objdump shows it. callee is empty unless it calls another module.
type listed struct {
	function, callee string
	address          uint64
	length           int
}

func disassemble(t *testing.T, objdump, path string) (all []listed) {
	t.Helper()
	function := ""
	for line := range strings.Lines(testkit.Command(t, testkit.Need(t, objdump), "-d", "--insn-width=16", "-j", ".text", path).MustRun().Stdout) {
		if found := functionLine.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
			function = found[1]
		} else if found := instructionLine.FindStringSubmatch(line); found != nil {
			address, err := strconv.ParseUint(found[1], 16, 64)
			testkit.Must(t, err)
			all = append(all, listed{function, found[3], address, len(strings.ReplaceAll(found[2], " ", "")) / 2})
		}
	}
	return all
}

func open(t *testing.T, path string) *Module {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	file, err := elf.NewFile(bytes.NewReader(data))
	testkit.Must(t, err)
	return NewModule(file, data)
}

func TestTheLoopsOfCompiledCodeAreThoseOfItsSource(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"gcc -O0", "gcc -O2 -fno-plt", "gcc -O3 -march=skylake-avx512 -fcf-protection", "gcc -Os",
		"clang-" + testkit.LLVM() + " -O3 -march=haswell", "aarch64-linux-gnu-gcc -O2",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			words, objdump := strings.Fields(command), "objdump"
			if strings.HasPrefix(command, "aarch64") {
				objdump = "aarch64-linux-gnu-objdump"
			}
			path := testkit.Build{Compiler: words[0], Source: "testdata/loops.c", Flags: append(words[1:], "-shared", "-fPIC")}.Compile(t)
			module, root, calls := open(t, path), Root(), map[string]Copies{}
			for _, in := range disassemble(t, objdump, path) {
				if got := module.decode(module.bytesFrom(in.address), in.address).length; got != in.length {
					t.Fatalf("the instruction at %#x has %d bytes, not %d", in.address, in.length, got)
				}
				if name := in.function + " " + in.callee; in.callee != "" {
					calls[name] = append(calls[name], root.Add(in.address+uint64(in.length), module.FunctionAt(in.address), 0))
				}
			}
			for function, rare := range map[string]string{"nested": "inner", "irregular": "output", "failing": "output", "switching": "output"} {
				step, other := calls[function+" step"], calls[function+" "+rare]
				loops := step.Loops()
				if len(loops) != 1 {
					t.Fatalf("%s has %d loops around its step", function, len(loops))
				}
				l := loops[0]
				expect.Equal(t, function+": whether the loop holds the other call, and what follows the loop",
					[]bool{l.Holds(other), l.Holds(calls[function+" after"])}, []bool{true, false})
				expect.Equal(t, function+": whether one pass can repeat the step, and the other call",
					[]bool{l.Leads(step, step), l.Leads(other, other)}, []bool{false, rare == "inner"})
				expect.Equal(t, function+": whether a pass can leave out the step, and the other call",
					[]bool{l.CanSkip(step, other), l.CanSkip(other, step), l.IsUnconditional(other)}, []bool{false, true, false})
			}
		})
	}
}
