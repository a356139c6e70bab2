package setup

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/mkdir"
)

// Account is an unprivileged account of this machine.
type Account struct {
	Name     string
	UID, GID int
}

// PackagedAccount returns the account that the packages' units run the manager as, or nil if there is none.
func PackagedAccount() *Account {
	const name = "bobbin"
	u, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	// A person of that name, or one whose group is shared with others, must not be given the secret.
	const firstPerson = 1000
	uid, _ := strconv.Atoi(u.Uid)
	gid, _ := strconv.Atoi(u.Gid)
	if group, err := user.LookupGroupId(u.Gid); err != nil || group.Name != name || uid >= firstPerson {
		return nil
	}
	return &Account{name, uid, gid}
}

// admit lets the account read the secret, which stays root's, and makes the folders
// that it writes. It leaves alone any folder that is there, and a secret kept elsewhere.
func (a Account) admit(config *conf.Config) error {
	secret := filepath.Join(config.Dir(), access.SecretFile)
	if _, err := os.Lstat(secret); err == nil {
		for path, mode := range map[string]fs.FileMode{secret: 0o640, filepath.Dir(secret): 0o750} {
			if err := errors.Join(os.Chown(path, -1, a.GID), os.Chmod(path, mode)); err != nil {
				return err
			}
		}
	}
	asAccount := config.Clone()
	asAccount.Set("user.name", a.Name)
	r := asAccount.Reader()
	for _, dir := range []string{r.Path(storeKey, ""), filepath.Dir(r.Path(access.AuditKey, ""))} {
		if _, err := os.Lstat(dir); !filepath.IsAbs(dir) || !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(mkdir.Private(dir), os.Lchown(dir, a.UID, a.GID)); err != nil {
			return err
		}
	}
	return r.Err()
}
