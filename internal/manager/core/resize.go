package core

import (
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// The reasons for refusing a resize that masters match on.
const (
	resizeUnknownContainer = "INVALID_CONTAINER_ID"
	resizeStaleVersion     = "INCORRECT_CONTAINER_VERSION_ERROR"
	resizeOutstanding      = "UPDATE_OUTSTANDING_ERROR"
	resizeOutOfRange       = "RESOURCE_OUTSIDE_ALLOWED_RANGE"
)

// resize shrinks a container at once, or has it wait for room to grow.
func (a *app) resize(r protocol.Resize) {
	k := a.containers[r.ID]
	if k == nil || k.state != containerRunning && k.state != containerAcquired || a.decided() {
		a.inbox.refused = append(a.inbox.refused, protocol.RefusedResize{Resize: r, Reason: resizeUnknownContainer, CurrentVersion: -1})
	} else if reason := k.resize(r); reason != "" {
		a.inbox.refused = append(a.inbox.refused, protocol.RefusedResize{Resize: r, Reason: reason, CurrentVersion: k.version})
	}
}

func (k *container) resize(r protocol.Resize) (refusal string) {
	c := k.app.core
	switch {
	case r.Version != k.version:
		return resizeStaleVersion
	case k.growing || k.early != nil:
		return resizeOutstanding
	case k.state == containerAcquired:
		// Until the node has the container, its first token could still start it at the old
		// size. But the master may know that it has, a whole heartbeat before we do.
		k.early = &r
		return ""
	}
	row, err := c.sched.Normalize(k.app.id(), resource.Request{Size: r.Size, Place: resource.Anywhere, Count: 1})
	if err != nil || r.Grow && !k.Size.Fits(row.Size) || !r.Grow && !row.Size.Fits(k.Size) {
		return resizeOutOfRange
	}
	if row.Size == k.Size {
		k.resized(k.Size, r.Grow)
		return ""
	}
	if c.sched.Resize(c.now, k.ID, row.Size) != nil {
		return resizeOutOfRange
	}
	if r.Grow {
		k.growing = true
	} else {
		k.resized(row.Size, false)
	}
	return ""
}

func (k *container) resized(size resource.Vector, grown bool) {
	c := k.app.core
	k.charge(size.Sub(k.Size))
	k.Size, k.growing, k.expires = size, false, c.now.Add(c.config.GrantExpiry)
	k.version++
	if k.state == containerRunning {
		if k.node.takesResize(grown) {
			k.node.resize(k.grant())
		}
		k.app.inbox.resized = append(k.app.inbox.resized, protocol.Resized{Placement: k.placement(), Grown: grown})
		k.app.wakeMaster()
	}
}
