package proc

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

func TestTreesAgreeAndSignalsSpareAReusedPID(t *testing.T) {
	cmd := exec.Command("sleep", "600")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for _, tree := range []Tree{NewTree(), TreeOf(All())} {
		if !slices.ContainsFunc(tree.Descendants(os.Getppid()), func(p Process) bool { return p.PID == cmd.Process.Pid }) {
			t.Error("a grandchild was not found")
		}
	}
	child, _ := Stat(cmd.Process.Pid)
	earlier := child
	earlier.StartTicks--
	earlier.Signal(syscall.SIGKILL)
	child.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
	if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGTERM {
		t.Errorf("it died of %v", got)
	}
}
