package sorter

import "golang.org/x/sys/unix"

// preferHugePages saves most page faults and TLB misses of a large sort. The
// ends of the region, which are all that a small sort touches, keep small pages.
func preferHugePages(region []byte) {
	const endBytes = 2 << 20
	if len(region) > 4*endBytes {
		_ = unix.Madvise(region[endBytes:len(region)-endBytes], unix.MADV_HUGEPAGE) // only a hint
	}
}
