//go:build !linux

package account

import "errors"

func (*Account) impersonate(func() error) error { return errors.ErrUnsupported }
