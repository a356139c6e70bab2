//go:build !linux

package sorter

func preferHugePages([]byte) {}
