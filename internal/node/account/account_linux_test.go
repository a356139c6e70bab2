package account

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func TestDoLendsOnlyTheAccountsRights(t *testing.T) {
	dir := nodetest.OpenDir(t)
	nodetest.NeedRoot(t)
	file := func(name string, uid, gid int, mode fs.FileMode) func() error {
		path := filepath.Join(dir, name)
		nodetest.Must(t, errors.Join(os.WriteFile(path, nil, 0), os.Chown(path, uid, gid), os.Chmod(path, mode)))
		return func() error {
			_, err := os.ReadFile(path)
			return err
		}
	}
	roots, adas, teams := file("root", 0, 0, 0o660), file("ada", 7001, 7001, 0o600), file("team", 0, 7100, 0o640)
	ada, bob := &Account{UID: 7001, GID: 7001, Groups: []uint32{7100}}, &Account{UID: 7002, GID: 7002}
	nodetest.Must(t, ada.Do(func() error {
		elsewhere := make(chan error)
		go func() { elsewhere <- roots() }()
		_, peek := os.Readlink("/proc/1/cwd")
		for i, err := range []error{roots(), peek, bob.Do(adas), bob.Do(teams), roots()} {
			if !errors.Is(err, fs.ErrPermission) {
				t.Errorf("trespass %d: %v", i, err)
			}
		}
		return errors.Join(adas(), teams(), <-elsewhere)
	}))
	nodetest.Must(t, errors.Join(roots(), adas(), (*Account)(nil).Do(roots)))
}

func TestPolicy(t *testing.T) {
	for _, c := range []struct{ user, key, value, refusal string }{
		{user: "nobody"},
		{user: "root", refusal: allowedKey},
		{user: "root", key: minUIDKey, value: "0", refusal: allowedKey},
		{user: "root", key: allowedKey, value: "daemon, root"},
		{user: "daemon", refusal: minUIDKey},
		{user: "daemon", key: minUIDKey, value: "1"},
		{user: "bin", key: allowedKey, value: "bin", refusal: bannedKey},
		{user: "nobody", key: bannedKey, value: "nobody", refusal: bannedKey},
		{user: "no such user", refusal: limitUsersKey},
		{user: "no such user", key: limitUsersKey, value: "true"},
		{user: "65534", refusal: "no account"},
		{user: "--help", refusal: "no account"},
		{user: "", refusal: "no account"},
	} {
		config := conf.New()
		config.Set(c.key, c.value)
		policy := ReadPolicy(config.Reader())
		policy.Switch = true
		_, err := NewDirectory(policy).Lookup(c.user)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestUsersOfADirectoryServerAreFound(t *testing.T) {
	dir := t.TempDir()
	for name, answer := range map[string]string{"getent": "ada:*:70001:70002:Ada:/home/ada:/bin/sh", "id": "70002 70003"} {
		nodetest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho '"+answer+"'\n"), 0o700))
	}
	t.Setenv("PATH", dir)
	a, err := NewDirectory(Policy{Switch: true}).Lookup("Ada")
	if err != nil || a.UID != 70001 || a.GID != 70002 || !slices.Equal(a.Groups, []uint32{70002, 70003}) {
		t.Errorf("got %+v, %v", a, err)
	}
}
