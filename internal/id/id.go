// Package id names applications, attempts, containers and nodes, in the text
// forms that YARN's tools print and parse.
package id

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
)

// App identifies an application.
type App struct {
	Cluster int64 // when the manager that issued the id started, in Unix milliseconds
	Seq     int32
}

func (a App) String() string { return fmt.Sprintf("application_%d_%04d", a.Cluster, a.Seq) }

// Compare orders applications by when their ids were issued.
func (a App) Compare(b App) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Seq, b.Seq))
}

// Attempt identifies one run of an application's master. The first is 1.
type Attempt struct {
	App App
	Seq int32
}

func (a Attempt) String() string {
	return fmt.Sprintf("appattempt_%d_%04d_%06d", a.App.Cluster, a.App.Seq, a.Seq)
}

// Compare orders attempts by application, then by number.
func (a Attempt) Compare(b Attempt) int {
	return cmp.Or(a.App.Compare(b.App), cmp.Compare(a.Seq, b.Seq))
}

// Container identifies a container.
type Container struct {
	Attempt Attempt
	// Seq holds the manager's epoch above a count within the attempt, so a
	// restarted manager never repeats an id without having to store the count.
	Seq int64
}

const countBits = 40

// NewContainer returns the id of an attempt's nth container in an epoch.
func NewContainer(attempt Attempt, epoch, n int64) Container {
	return Container{Attempt: attempt, Seq: epoch<<countBits | n}
}

// App returns the application that the container belongs to.
func (c Container) App() App { return c.Attempt.App }

// Epoch returns how often the manager had restarted when it granted c.
func (c Container) Epoch() int64 { return c.Seq >> countBits }

func (c Container) String() string {
	epoch := ""
	if c.Epoch() > 0 {
		epoch = fmt.Sprintf("e%02d_", c.Epoch())
	}
	app := c.App()
	return fmt.Sprintf("container_%s%d_%04d_%02d_%06d", epoch, app.Cluster, app.Seq, c.Attempt.Seq, c.Seq&(1<<countBits-1))
}

// Compare orders containers by attempt, then by when they were granted.
func (c Container) Compare(d Container) int {
	return cmp.Or(c.Attempt.Compare(d.Attempt), cmp.Compare(c.Seq, d.Seq))
}

// Node identifies a NodeManager by the address at which it starts containers.
type Node struct {
	Host string
	Port int32
}

// String returns the node's name as Hadoop writes it, with no brackets around
// an IPv6 host. Dial [Node.Address] instead.
func (n Node) String() string { return n.Host + ":" + strconv.Itoa(int(n.Port)) }

// Address returns the address to dial.
func (n Node) Address() string { return net.JoinHostPort(n.Host, strconv.Itoa(int(n.Port))) }

// Compare orders nodes by host, then by port.
func (n Node) Compare(m Node) int {
	return cmp.Or(cmp.Compare(n.Host, m.Host), cmp.Compare(n.Port, m.Port))
}
