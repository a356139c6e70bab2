package sorter

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// mapRegion reserves memory outside Go's heap. It costs nothing until it is
// touched, does not pace the collector, and goes back to the system at once.
func mapRegion(sizeBytes int) ([]byte, error) {
	region, err := unix.Mmap(-1, 0, sizeBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d MB for sorting: %w", sizeBytes>>20, err)
	}
	preferHugePages(region)
	return region, nil
}

func unmapRegion(region []byte) {
	if region != nil {
		_ = unix.Munmap(region) // it fails only for memory that mapRegion did not return
	}
}
