package shim

import "testing"

func TestTheShellRunsOnlyIfTheProgramCannot(t *testing.T) {
	p := openPool(t)
	begin(t, p, "exit 3", func(s *Spec) { s.Direct = []string{"/bin/sh", "sh", "-c", "exit 2"} }).expect(Outcome{Code: 2})
	for _, program := range []string{"/nowhere", "/etc/passwd"} {
		begin(t, p, "exit 3", func(s *Spec) { s.Direct = []string{program, "name"} }).expect(Outcome{Code: 3})
	}
}
