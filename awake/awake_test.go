package awake

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit/expect"
)

func TestTimeSpentStoppedDoesNotCount(t *testing.T) {
	const timeout, stop = time.Second, 1500 * time.Millisecond
	if os.Getenv("AWAKE_TEST_CHILD") != "" {
		began, expired := time.Now(), make(chan struct{})
		AfterFunc(timeout, func() { close(expired) })
		AfterFunc(timeout/2, func() { fmt.Println("a stopped timer fired") })()
		fmt.Println("stopping")
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		<-expired
		fmt.Println("waited for both:", time.Since(began) > stop+timeout/2)
		os.Exit(0)
	}
	child := exec.Command(os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), "AWAKE_TEST_CHILD=1")
	pipe, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	_, _ = output.ReadString('\n')
	var status syscall.WaitStatus
	_, _ = syscall.Wait4(child.Process.Pid, &status, syscall.WUNTRACED, nil)
	time.Sleep(stop)
	_ = child.Process.Signal(syscall.SIGCONT)
	rest, _ := io.ReadAll(output)
	_ = child.Wait()
	expect.Equal(t, "output", string(rest), "waited for both: true\n")
}
