//go:build !linux

package logs

import "errors"

// notifier watches nothing here, so waiting reads keep looking.
type notifier struct{}

func newNotifier(func(watch int)) *notifier { return nil }

func (*notifier) add(string) (int, error) { return 0, errors.ErrUnsupported }
func (*notifier) remove(int)              {}
func (*notifier) close()                  {}
