package account

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// rememberFor is how long a change to an account may go unnoticed.
	rememberFor   = time.Minute
	maxRemembered = 4096
	askPatience   = 30 * time.Second
)

// Directory finds users' accounts. It is safe for concurrent use.
type Directory struct {
	policy  Policy
	lookups singleflight.Group

	mu    sync.Mutex
	known map[string]remembered
}

type remembered struct {
	account *Account
	until   time.Time
}

// NewDirectory returns a directory that holds users to a policy.
func NewDirectory(policy Policy) *Directory {
	return &Directory{policy: policy, known: map[string]remembered{}}
}

// Lookup returns who a user's containers run as, or why they may not run. It
// may wait for a directory server.
func (d *Directory) Lookup(name string) (*Account, error) {
	if !d.policy.Switch {
		return nil, nil
	}
	if d.policy.Everyone != "" {
		name = d.policy.Everyone
	}
	d.mu.Lock()
	r := d.known[name]
	d.mu.Unlock()
	if time.Now().Before(r.until) {
		return r.account, nil
	}
	found, err, _ := d.lookups.Do(name, func() (any, error) { return d.refresh(name) })
	account, _ := found.(*Account)
	return account, err
}

func (d *Directory) refresh(name string) (*Account, error) {
	u, err := findUser(name)
	if err != nil {
		return nil, err
	}
	ids, err := numbers(append([]string{u.Uid, u.Gid}, groupsOf(u)...))
	if err != nil {
		return nil, fmt.Errorf("the account of user %q is damaged: %w", name, err)
	}
	if err := d.policy.check(u.Username, ids[0]); err != nil {
		return nil, err
	}
	var account *Account
	if int(ids[0]) != os.Geteuid() {
		account = &Account{UID: ids[0], GID: ids[1], Groups: ids[2:]}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.known) >= maxRemembered {
		clear(d.known)
	}
	d.known[name] = remembered{account, time.Now().Add(rememberFor)}
	return account, nil
}

// findUser goes on to getent, since without the C library Go reads only
// /etc/passwd, and would miss the users of LDAP and SSSD.
func findUser(name string) (*user.User, error) {
	if u, err := user.Lookup(name); err == nil {
		return u, nil
	}
	line, err := ask("getent", "passwd", "--", name)
	// getent takes a number for a uid, so the answer may be about somebody else.
	if f := strings.Split(line, ":"); err == nil && len(f) >= 7 && strings.EqualFold(f[0], name) {
		return &user.User{Username: f[0], Uid: f[2], Gid: f[3]}, nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the machine's user directory did not answer about %q within %v", name, askPatience)
	}
	return nil, fmt.Errorf("user %q has no account on this machine: make one on every node, or set %s to run all containers as one user", name, limitUsersKey)
}

// groupsOf asks id first, for the same reason.
func groupsOf(u *user.User) []string {
	if line, err := ask("id", "-G", "--", u.Username); err == nil {
		return strings.Fields(line)
	}
	groups, _ := u.GroupIds() // fewer groups are only fewer rights
	return groups
}

func ask(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), askPatience)
	defer cancel()
	answer, err := exec.CommandContext(ctx, program, args...).Output()
	return strings.TrimSpace(string(answer)), errors.Join(err, ctx.Err())
}

func numbers(texts []string) ([]uint32, error) {
	ids := make([]uint32, len(texts))
	for i, text := range texts {
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids[i] = uint32(n)
	}
	return ids, nil
}
