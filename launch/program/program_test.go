package program_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/launch/program"
	"github.com/omptel/omptel/testkit"
)

func TestInspectAgreesWithTheLoader(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	build := exec.Command("sh", "-ec", `
		mkdir 'a (0x b' && cd 'a (0x b'
		echo 'int main(void) { return 0; }' >main.c
		for name in libomp.so.5 libomptarget.so.19 libgone.so; do $0 -shared -Wl,-soname,$name -o $name main.c; done
		$0 -o app main.c -Wl,--no-as-needed,-rpath,'$ORIGIN' libomptarget.so.19 libomp.so.5 libgone.so
		rm libgone.so
		ln -s "$PWD/app" ../link`, testkit.Need(t, "cc"))
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Setenv("LD_LIBRARY_PATH", "")
	libraries, err := program.Inspect(filepath.Join(dir, "link"))
	if err != nil {
		t.Fatal(err)
	}
	for stem, want := range map[string]program.Library{
		"libomp":  {Name: "libomp.so.5", Path: filepath.Join(dir, "a (0x b", "libomp.so.5")},
		"libgone": {Name: "libgone.so"},
		"libgomp": {},
	} {
		if got, found := libraries.Find(stem); got != want || found != (want.Name != "") {
			t.Errorf("%s: got %+v, want %+v", stem, got, want)
		}
	}
}

func TestInspectRefusesWhatIsNoProgram(t *testing.T) {
	for _, content := range []string{"", "#!/bin/sh\ntrue\n", "\x7fELF\x02\x01\x01"} {
		path := filepath.Join(t.TempDir(), "app")
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
		if libraries, err := program.Inspect(path); err == nil {
			t.Errorf("%q has the libraries %v", content, libraries)
		}
	}
}
