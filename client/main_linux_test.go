package client_test

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/local"
)

// TestMain gives the examples a cluster.
func TestMain(m *testing.M) {
	err := local.Temporary(context.Background(), client.Resources{MemoryMB: 1024, VCores: 4}, func(confDir string) {
		os.Setenv("YARN_CONF_DIR", confDir)
		m.Run()
	})
	if err != nil {
		log.Fatal(err)
	}
}
