package core

import (
	"errors"
	"fmt"
)

// Check audits the node's books, and returns what is wrong with them.
func (n *Core) Check() error {
	queued := map[*container]bool{}
	for _, c := range n.news {
		if queued[c] || !c.news {
			return fmt.Errorf("%v is queued as news twice, or without its mark", c.grant.ID)
		}
		queued[c] = true
	}
	live := 0
	for _, a := range n.sortedApps() {
		if err := n.checkApp(a, queued); err != nil {
			return fmt.Errorf("%v: %w", a.id, err)
		}
		live += a.live
	}
	switch {
	case live != n.live:
		return fmt.Errorf("%d containers live, but the node counts %d", live, n.live)
	case n.pending != nil && (n.pending.Register != nil) != (n.phase == joining):
		return errors.New("the call in flight does not fit the node's phase")
	}
	return nil
}

func (n *Core) checkApp(a *app, queued map[*container]bool) error {
	live := 0
	for _, c := range a.sorted() {
		_, spent := a.spent[c.grant.ID]
		switch {
		case spent:
			return fmt.Errorf("%v is both held and forgotten", c.grant.ID)
		case c.news != queued[c]:
			return fmt.Errorf("%v is marked as news but not queued", c.grant.ID)
		case (a.ended() || n.leaving) && (c.state == localizing || c.state == running):
			return fmt.Errorf("%v should have been killed", c.grant.ID)
		case (c.state == abandoning || c.state == killing) && c.verdict == 0:
			return fmt.Errorf("%v is being killed for no reason", c.grant.ID)
		case c.state == ended && !c.told && !c.news && n.pending == nil && n.phase == joined:
			return fmt.Errorf("the end of %v will never be reported", c.grant.ID)
		case c.state != ended:
			live++
		}
	}
	switch {
	case live != a.live:
		return fmt.Errorf("%d containers live, but it counts %d", live, a.live)
	case live > 0 && !a.hasFolder:
		return errors.New("its folder was removed under live containers")
	case live == 0 && a.hasFolder && a.ended():
		return errors.New("its folder outlived it")
	case len(a.spent) > n.config.MaxRemembered:
		return fmt.Errorf("%d spent grants are remembered", len(a.spent))
	}
	return nil
}
