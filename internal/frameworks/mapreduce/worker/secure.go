package worker

import (
	"context"
	"net"
	"os"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// secure readies a socket to a node's shuffle port, which speaks TLS in a secured cluster.
func secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	c, err := credentials()
	if err != nil {
		return nil, err
	}
	return c.Secure(ctx, socket)
}

var credentials = sync.OnceValues(func() (access.Credentials, error) {
	dir := os.Getenv("HADOOP_CONF_DIR")
	if dir == "" {
		return access.Credentials{}, nil
	}
	config, err := conf.Load(dir)
	if err != nil {
		return access.Credentials{}, err
	}
	return access.LoadCredentials(access.ReadSettings(config.Reader()), true)
})
