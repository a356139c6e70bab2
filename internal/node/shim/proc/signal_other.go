//go:build !linux

package proc

import "syscall"

// Signal does nothing: without /proc no process is ever found. It lets the
// client commands, which share a binary with the node, build on other systems.
func (Process) Signal(...syscall.Signal) {}
