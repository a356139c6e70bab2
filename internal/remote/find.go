package remote

import (
	"cmp"
	"errors"
	"os"

	"github.com/bobbin-cluster/bobbin/internal/local/folder"
)

// ErrNoCluster says that nothing names a cluster. One that is named but down is another error.
var ErrNoCluster = errors.New("no cluster is configured: start one with `bobbin up`, or name one's configuration folder with --conf or HADOOP_CONF_DIR")

// NamedConfDir returns the configuration folder that the user has named, if any.
func NamedConfDir(given string) string {
	return cmp.Or(given, os.Getenv("YARN_CONF_DIR"), os.Getenv("HADOOP_CONF_DIR"))
}

// FindConfDir returns the configuration folder of the cluster that a client should use.
func FindConfDir(given string) (string, error) {
	if dir := NamedConfDir(given); dir != "" {
		return dir, nil
	}
	if up, err := folder.Default(); err == nil && up.InUse() {
		return up.Conf(), nil
	}
	return "", ErrNoCluster
}
