//go:build !linux

package doctor

func mountOf(string) mount { return mount{} }
