// Package input finds a job's input files, divides them into splits, and reads
// the records of a split.
//
// The splits, taken in order, hold every record once and in the order of the
// input, whatever their size.
package input

// Split is the input of one map task.
type Split struct {
	Parts []Part   `json:"parts"`
	Hosts []string `json:"hosts,omitempty"` // those that hold most of it
	Racks []string `json:"racks,omitempty"` // of the Hosts, in the same order, if known
}

// Part is a range of one file. It owns the records that start in it.
type Part struct {
	// Location is empty if a program makes up its input. The range then means
	// what the program wants it to.
	Location  string `json:"location,omitempty"`
	Offset    int64  `json:"offset"`
	SizeBytes int64  `json:"size"`
}

// SizeBytes returns the size of all the parts.
func (s Split) SizeBytes() (n int64) {
	for _, p := range s.Parts {
		n += p.SizeBytes
	}
	return n
}

// Layout is a job's input, divided.
type Layout struct {
	Splits     []Split `json:"splits"` // one for each map task; none if there are no files
	Files      int     `json:"files"`
	Uncombined int     `json:"uncombined"` // how many splits there were before small files were put together
	TotalBytes int64   `json:"totalBytes"`
}
