package scheduler

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Revoke takes back a grant that its master never heard of. It is a Release
// after which the application wants one such container more.
func (s *Scheduler) Revoke(now time.Time, containerID id.Container) {
	c := s.container(containerID)
	if c == nil {
		return
	}
	row := resource.Request{Priority: c.Priority, ID: c.RequestID, Size: c.Size, Place: resource.Anywhere, Count: 1}
	if !c.guest {
		row.Label = c.Label
	}
	if k := c.app.asks[askKey{c.Priority, c.RequestID, c.Size, nil}]; k != nil && k.count > 0 {
		row.Count, row.Label, row.Gang, row.Strict = int32(k.count)+1, k.label, k.gang, k.strict
	}
	s.release(c)
	_ = s.Ask(now, containerID.App(), []resource.Request{row}) // an application that has ended wants nothing
}
