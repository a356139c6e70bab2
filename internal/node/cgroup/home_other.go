//go:build !linux

package cgroup

import "errors"

var errNoCgroups = errors.New("only Linux has cgroups")

func enterHome() (Place, error)        { return Place{}, errNoCgroups }
func leaveHome()                       {}
func read(_, _ string) (string, error) { return "", errNoCgroups }
func write(_, _, _ string) error       { return errNoCgroups }
func members(string) []int             { return nil }
func (*Group) try() error              { return errNoCgroups }
