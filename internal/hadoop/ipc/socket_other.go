//go:build !linux

package ipc

import "syscall"

func boundRetransmission(_, _ string, _ syscall.RawConn) error { return nil }
