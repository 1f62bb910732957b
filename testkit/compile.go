package testkit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// LLVM returns the major version under test: "19" or "22".
func LLVM() string { return cmp.Or(os.Getenv("OMPTEL_TEST_LLVM"), "19") }

// Clang returns the path of the C compiler under test.
func Clang(t testing.TB) string {
	t.Helper()
	return Need(t, "clang-"+LLVM())
}

// RuntimeDir returns the folder with the libomp.so that programs link and libomptarget opens.
func RuntimeDir(t testing.TB) string {
	t.Helper()
	if LLVM() == "22" {
		return filepath.Join(llvm22(t), "lib")
	}
	return compilerLibraries(t)
}

func compilerLibraries(t testing.TB) string {
	t.Helper()
	clang, err := filepath.EvalSymlinks(Clang(t))
	Must(t, err)
	return filepath.Join(filepath.Dir(clang), "..", "lib")
}

func llvm22(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("OMPTEL_TEST_LLVM22")
	if dir == "" {
		t.Fatal("OMPTEL_TEST_LLVM=22 needs OMPTEL_TEST_LLVM22, a folder with include/ and lib/libomp.so")
	}
	return dir
}

var hostTriple = sync.OnceValues(func() ([]byte, error) { return exec.Command("clang-"+LLVM(), "-dumpmachine").Output() })

// OffloadFlags returns the flags that build for the host plugin, with omptel.h in reach.
func OffloadFlags(t testing.TB) []string {
	t.Helper()
	Clang(t)
	triple, err := hostTriple()
	Must(t, err)
	flags := []string{
		"-fopenmp", "-fopenmp-targets=" + strings.TrimSpace(string(triple)),
		"-Wl,-rpath," + compilerLibraries(t), "-I" + filepath.Join(Prefix(t), "include"),
	}
	if LLVM() == "22" {
		flags = append(flags, "-I"+filepath.Join(llvm22(t), "include"), "-L"+RuntimeDir(t))
	}
	return flags
}

// Compile builds a C or C++ offload program with -O2 -g and then the given flags, which may
// override those. It returns the path of the program, which has the source's base name and
// must not be changed.
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	compiler := "clang-" + LLVM()
	if filepath.Ext(source) != ".c" {
		compiler = "clang++-" + LLVM()
	}
	return Build{
		Compiler: compiler,
		Source:   source,
		Flags:    slices.Concat([]string{"-O2", "-g"}, OffloadFlags(t), flags),
	}.Compile(t)
}

// Build is one call of any compiler: `Compiler Source Flags... -o Output`.
type Build struct {
	Compiler string
	Source   string
	Flags    []string
	// Env holds further NAME=value settings, such as OMPI_CC.
	Env []string
	// Output is the result's base name. By default it is the source's, without its extension.
	Output string
}

// Compile returns the path of the result. It is cached under .cache/ by the compiler, the
// arguments, the files that they name, and the headers beside the source and in -I folders.
func (b Build) Compile(t testing.TB) string {
	t.Helper()
	compiler := Need(t, b.Compiler)
	source, err := filepath.Abs(b.Source)
	Must(t, err)
	args := append([]string{source}, b.Flags...)
	dir := CacheDir(t, "test-programs", b.fingerprint(t, compiler, args))
	name := cmp.Or(b.Output, strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	result := filepath.Join(dir, name)

	// Tests in this and other packages may want the same program at the same time.
	defer lock(t, dir)()
	if _, err := os.Stat(result); err == nil {
		return result
	}
	cmd := exec.Command(compiler, append(args, "-o", result+".partial")...)
	cmd.Env = append(os.Environ(), b.Env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	Must(t, os.Rename(result+".partial", result))
	return result
}

func (b Build) fingerprint(t testing.TB, compiler string, args []string) string {
	t.Helper()
	info, err := os.Stat(compiler)
	Must(t, err)
	inputs := fmt.Appendf(nil, "%s %d %d %q %q", compiler, info.Size(), info.ModTime().Unix(), args, b.Env)
	files := append(headersIn(filepath.Dir(args[0])), args...)
	for _, arg := range args {
		if dir, ok := strings.CutPrefix(arg, "-I"); ok {
			files = append(files, headersIn(dir)...)
		}
	}
	for _, file := range files {
		if content, err := os.ReadFile(file); err == nil { // most arguments name no file
			inputs = fmt.Appendf(inputs, " %x", sha256.Sum256(content))
		}
	}
	return string(inputs)
}

func headersIn(dir string) []string {
	var headers []string
	entries, _ := os.ReadDir(dir) // compilers ignore a missing folder too
	for _, entry := range entries {
		if strings.HasPrefix(filepath.Ext(entry.Name()), ".h") {
			headers = append(headers, filepath.Join(dir, entry.Name()))
		}
	}
	return headers
}

// Source stores a source that a test has written, with copies of the headers of a folder, and
// returns its path. The same text gets the same path, so that its program is compiled only once.
func Source(t testing.TB, name, text, headersFrom string) string {
	t.Helper()
	files := map[string]string{name: text}
	for _, header := range headersIn(headersFrom) {
		content, err := os.ReadFile(header)
		Must(t, err)
		files[filepath.Base(header)] = string(content)
	}
	dir := CacheDir(t, "test-sources", fmt.Sprintf("%q", files))
	defer lock(t, dir)()
	for name, text := range files {
		if old, _ := os.ReadFile(filepath.Join(dir, name)); string(old) != text {
			Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
	}
	return filepath.Join(dir, name)
}

// Example brings a target of examples/Makefile up to date with these NAME=value settings, and
// returns the folder of its programs, which must not be changed.
func Example(t testing.TB, target string, settings ...string) string {
	t.Helper()
	dir := CacheDir(t, "test-examples", fmt.Sprint(target, settings))
	defer lock(t, dir)()
	// The path is relative, because make cannot bear a space in the checkout's.
	cmd := exec.Command("make", append([]string{target, "OUT=../.cache/test-examples/" + filepath.Base(dir)}, settings...)...)
	cmd.Dir = filepath.Join(Root(t), "examples")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	return dir
}

// CacheDir returns the folder under .cache/ that keeps one thing of some kind from run to run. Programs hold
// their sources' paths, so a checkout that was moved or copied starts afresh.
func CacheDir(t testing.TB, kind, key string) string {
	t.Helper()
	dir := filepath.Join(Root(t), ".cache", kind, fmt.Sprintf("%.10x", sha256.Sum256([]byte(Root(t)+key))))
	Must(t, os.MkdirAll(dir, 0o755))
	return dir
}

func lock(t testing.TB, dir string) (unlock func()) {
	t.Helper()
	file, err := os.Open(dir)
	Must(t, err)
	Must(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return func() { Must(t, file.Close()) }
}
