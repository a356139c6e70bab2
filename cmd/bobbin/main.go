// Bobbin is Hadoop YARN in one binary. Run it with no arguments for its commands.
package main

import (
	"os"

	"github.com/bobbin-cluster/bobbin/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
