package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// overrides are what Hadoop's generic options lay over the configuration folder.
type overrides struct {
	files []string
	keys  []string // as key=value; the last wins
}

func (o overrides) empty() bool { return len(o.files)+len(o.keys) == 0 }

// generic sorts out the generic options. -conf names a folder to Bobbin and a file to Hadoop, so it takes either.
func (c *yarnCall) generic() (dir string, o overrides) {
	for _, path := range c.values[confFlag] {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			o.files = append(o.files, path)
		} else {
			dir = path
		}
	}
	if c.has("fs") {
		o.keys = append(o.keys, "fs.defaultFS="+c.value("fs"))
	}
	if c.has("jt") {
		o.keys = append(o.keys, "yarn.resourcemanager.address="+c.value("jt"))
	}
	o.keys = append(o.keys, c.values[defineOption]...)
	return dir, o
}

// loadConfig needs no folder if there are overrides, which may name the cluster themselves.
func loadConfig(dir string, o overrides) (config *conf.Config, err error) {
	if dir, err = remote.FindConfDir(dir); err == nil {
		config, err = conf.Load(dir)
	} else if errors.Is(err, remote.ErrNoCluster) && !o.empty() {
		config, err = conf.New(), nil
	}
	if err != nil {
		return nil, err
	}
	for _, path := range o.files {
		if err := config.AddFile(path); err != nil {
			return nil, err
		}
	}
	for _, pair := range o.keys {
		key, value, ok := strings.Cut(pair, "=")
		if key = conf.Trim(key); !ok || key == "" {
			return nil, fmt.Errorf("-D %q is not key=value", pair)
		}
		config.Set(key, value)
	}
	return config, nil
}
