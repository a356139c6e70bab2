package localize

import "fmt"

// The keys of [Limits].
const (
	MaxSizeKey      = "bobbin.nodemanager.localizer.max-size-mb"
	MaxFilesKey     = "bobbin.nodemanager.localizer.max-files"
	MaxExpansionKey = "bobbin.nodemanager.localizer.max-expansion"
)

const (
	// blockBytes is about what a file or folder costs on a disk beside its content.
	blockBytes = 4 << 10
	// harmlessBytes is what any archive may expand to, however small it is.
	harmlessBytes = 256 << 20
)

// Limits bound what one file, folder or archive may become on the node.
type Limits struct {
	MaxBytes     int64
	MaxFiles     int64
	MaxExpansion int64 // times an archive's own size
}

// allowance is what one fetch has used of its limits. Everything is paid for before it is written.
type allowance struct {
	Limits
	archiveBytes int64 // of the archive that is being unpacked, or 0
	bytes, files int64
}

func (a *allowance) take(sizeBytes int64) error {
	switch {
	case sizeBytes < 0 || sizeBytes > a.MaxBytes-a.bytes:
		return fmt.Errorf("it would take more than the %d MiB that %s allows on the node", a.MaxBytes>>20, MaxSizeKey)
	case a.files >= a.MaxFiles:
		return fmt.Errorf("it holds more than the %d files that %s allows on the node", a.MaxFiles, MaxFilesKey)
	}
	a.bytes, a.files = a.bytes+sizeBytes, a.files+1
	if a.archiveBytes > 0 && a.bytes > harmlessBytes && a.bytes/a.archiveBytes >= a.MaxExpansion {
		return fmt.Errorf("it unpacks to over %d times its size, which is the most that %s allows on the node", a.MaxExpansion, MaxExpansionKey)
	}
	return nil
}

func (a *allowance) diskBytes() int64 { return a.bytes + a.files*blockBytes }
