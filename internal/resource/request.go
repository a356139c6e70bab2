package resource

// Anywhere is the [Request.Place] that stands for the whole cluster.
const Anywhere = "*"

// Request is one row of what an application wants, in YARN's terms.
//
// Rows with the same Priority, ID and Size describe the same containers: the
// row for [Anywhere] says how many are wanted, and rows for hosts and racks say
// how many of those would be welcome there. A row replaces the one before it;
// it never adds to it.
type Request struct {
	Priority int32 // within the application; lower goes first
	ID       int64 // the master's own tag, echoed in each grant
	Size     Vector
	Place    string // a host, a rack (which starts with "/"), or Anywhere
	Count    int32
	// Strict is Hadoop's relaxLocality=false: no container is placed at this
	// level, only at a narrower one that has a row of its own.
	Strict bool
	// Label picks a node partition; empty means the application's default.
	// Like Gang, it counts only on the row for Anywhere.
	Label string
	// Gang asks for all Count containers at once or none.
	Gang bool
}
