package account

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// rights is what decides a thread's access to files. Linux keeps them for each
// thread, and package unix, unlike syscall, changes only the caller's.
type rights struct {
	uid, gid     int
	groups       []int
	capabilities [2]unix.CapUserData
}

func (a *Account) impersonate(f func() error) error {
	runtime.LockOSThread()
	before, err := currentRights()
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer func() {
		if before.take() == nil { // or else the thread ends with this goroutine
			runtime.UnlockOSThread()
		}
	}()
	theirs := rights{uid: int(a.UID), gid: int(a.GID), capabilities: before.capabilities}
	for _, group := range a.Groups {
		theirs.groups = append(theirs.groups, int(group))
	}
	// A new uid alone would keep the powers to look into other processes and to exceed quotas.
	for i := range theirs.capabilities {
		theirs.capabilities[i].Effective = 0
	}
	if err := theirs.take(); err != nil {
		return fmt.Errorf("the node cannot act as uid %d: %w", a.UID, err)
	}
	return f()
}

func currentRights() (r rights, err error) {
	r.uid, r.gid = fileIDs()
	if r.groups, err = unix.Getgroups(); err != nil {
		return r, err
	}
	return r, unix.Capget(capabilityHeader(), &r.capabilities[0])
}

func (r rights) take() error {
	all := r.capabilities
	for i := range all {
		all[i].Effective = all[i].Permitted
	}
	if err := errors.Join(unix.Capset(capabilityHeader(), &all[0]), unix.Setgroups(r.groups), unix.Setfsgid(r.gid), unix.Setfsuid(r.uid)); err != nil {
		return err
	}
	if uid, gid := fileIDs(); uid != r.uid || gid != r.gid { // those two calls fail silently
		return unix.EPERM
	}
	return unix.Capset(capabilityHeader(), &r.capabilities[0])
}

// fileIDs reads the thread's ids by asking for one that nobody can have.
func fileIDs() (uid, gid int) {
	uid, _ = unix.SetfsuidRetUid(-1)
	gid, _ = unix.SetfsgidRetGid(-1)
	return uid, gid
}

func capabilityHeader() *unix.CapUserHeader {
	return &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
}
