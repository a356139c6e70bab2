package service

import (
	"context"
	"fmt"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// Resize is a new number of instances for a component.
type Resize struct {
	Component string
	Count     int
	Relative  bool // Count is to be added
}

// Flex changes how many instances components have, all together or not at all.
func (c Control) Flex(ctx context.Context, name string, resizes []Resize) error {
	_, err := c.edit(ctx, name, func(r *record) error {
		for _, resize := range resizes {
			component, err := r.Current.Find(resize.Component)
			if err != nil {
				return err
			}
			if !resize.Relative {
				component.Count = 0
			}
			if component.Count += resize.Count; component.Count < 0 {
				return fmt.Errorf("%s has only %d instances", component.Name, component.Count-resize.Count)
			}
		}
		r.Edit++
		return r.Current.Check()
	})
	return err
}

// Upgrade gives a service a new version, which its master rolls out.
func (c Control) Upgrade(ctx context.Context, next spec.Service) error {
	_, err := c.edit(ctx, next.Name, func(r *record) error {
		unfinished := r.status.Run != "" && (r.status.Generation != r.Generation || !r.status.Settled)
		if next.Version == r.Current.Version && !unfinished {
			return fmt.Errorf(`%s has version %s already: change the file's "version"`, next.Name, next.Version)
		}
		if r.running() {
			if err := c.matchShipped(ctx, &next, r.Shipped); err != nil {
				return err
			}
		}
		replaced := r.Current
		if !unfinished || r.Previous == nil {
			r.Previous = &replaced
		}
		return r.turnTo(next)
	})
	return err
}

// CancelUpgrade takes a service back to the last version that was in place everywhere.
func (c Control) CancelUpgrade(ctx context.Context, name string) error {
	_, err := c.edit(ctx, name, func(r *record) error {
		previous := r.Previous
		if previous == nil {
			return fmt.Errorf("%s has no earlier version to go back to", name)
		}
		r.Previous = nil
		return r.turnTo(*previous)
	})
	return err
}

// turnTo makes a version the current one. How many instances a component has is for flex to say.
func (r *record) turnTo(next spec.Service) error {
	for i, component := range next.Components {
		if present := r.Current.Component(component.Name); present != nil {
			next.Components[i].Count = present.Count
		}
	}
	r.Current = next
	r.Generation++
	r.Edit++
	return r.Current.Check()
}
