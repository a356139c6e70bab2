//go:build !linux

package cli

func leaveStartupBehind() {}
