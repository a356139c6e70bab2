// Package setup writes the configuration folder of a secured cluster, for `bobbin init`.
package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/mkdir"
)

const yarnSite = "yarn-site.xml"

// Options say what to set up. Those below Join shape new files, and so cannot go
// with a folder that has a yarn-site.xml already.
type Options struct {
	ConfDir string
	Join    *Invitation // nil to found a cluster
	// Account, if set, runs the manager. It is let read the secret, and given its folders.
	Account *Account

	DataDir   string   // empty for the default
	Host      string   // this machine's name; empty to find it
	Managers  []string // their hosts; none for this machine alone
	DefaultFS string
}

// Result says what a folder now holds.
type Result struct {
	Invitation Invitation
	Managers   conf.ManagerList
	SharedFS   bool // fs.defaultFS is other than each machine's own disk
	KeptFiles  bool // the folder had a configuration, which was secured as it stood
}

// Init makes a folder that of a secured cluster. It replaces nothing that is
// there, so it can be run again, and then only returns the invitation.
func Init(o Options) (result Result, err error) {
	if o.ConfDir, err = filepath.Abs(o.ConfDir); err != nil {
		return result, err
	}
	_, err = os.Lstat(filepath.Join(o.ConfDir, yarnSite))
	var files []file
	if result.KeptFiles = err == nil; !result.KeptFiles {
		files, err = newFiles(o)
	} else if o.DataDir != "" || o.Host != "" || o.DefaultFS != "" || len(o.Managers) > 0 {
		err = fmt.Errorf("%s has a %s already, which says where everything is: leave out the other flags, or name an empty folder", o.ConfDir, yarnSite)
	}
	if err == nil {
		err = mkdir.Open(o.ConfDir)
	}
	if err != nil {
		return result, err
	}
	for _, f := range files {
		if err := f.writeUnlessThere(o.ConfDir); err != nil {
			return result, err
		}
	}

	config, err := conf.Load(o.ConfDir)
	if err != nil {
		return result, err
	}
	r := config.Reader()
	conf.CheckSecurity(r)
	settings := access.ReadSettings(r)
	result.Managers, result.SharedFS = conf.Managers(r), isShared(r.String(defaultFSKey, ""))
	if err := r.Err(); err != nil {
		return result, err
	}
	secret, err := keepSecret(settings, o.Join)
	if err == nil && !settings.Secured {
		err = enable(filepath.Join(o.ConfDir, yarnSite))
	}
	if err == nil && o.Account != nil {
		err = o.Account.admit(config)
	}
	result.Invitation = invite(secret, config)
	return result, err
}

// keepSecret returns the folder's secret, which it first writes if there is none.
func keepSecret(settings access.Settings, join *Invitation) (access.Secret, error) {
	secret, err := settings.ReadSecret()
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && join != nil:
		secret = join.secret
	case missing && settings.HasCA():
		return secret, fmt.Errorf("%w: this folder is a client's copy, so run this on a machine of the cluster, or with --join", err)
	case missing:
		secret = access.NewSecret()
	case err != nil:
		return secret, err
	case join != nil && join.secret != secret:
		return secret, errors.New("this folder holds another cluster's secret: name an empty one")
	}
	return secret, settings.WriteSecret(secret)
}

// enable adds one property to a file, and leaves its every other byte alone.
func enable(path string) error {
	byHand := fmt.Errorf("%s cannot be changed safely: set %s to true in it, and run this again", path, access.EnabledKey)
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	end := bytes.LastIndex(text, []byte("</configuration>"))
	if end < 0 {
		return byHand
	}
	property := "  <property>\n    <name>" + access.EnabledKey + "</name>\n    <value>true</value>\n  </property>\n"
	if bytes.Contains(text, []byte("\r\n")) {
		property = string(bytes.ReplaceAll([]byte(property), []byte("\n"), []byte("\r\n")))
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+yarnSite+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(bytes.Join([][]byte{text[:end], []byte(property), text[end:]}, nil))
	// Daemons of other accounts must go on reading it, whoever runs this and with whatever umask.
	owner := info.Sys().(*syscall.Stat_t)
	if err := errors.Join(err, draft.Chown(int(owner.Uid), int(owner.Gid)), draft.Chmod(info.Mode().Perm()), draft.Sync(), draft.Close()); err != nil {
		return errors.Join(byHand, err)
	}
	if changed := conf.New(); changed.AddFile(draft.Name()) != nil || !access.ReadSettings(changed.Reader()).Secured {
		return byHand
	}
	return os.Rename(draft.Name(), path)
}
