package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			version := "(devel)"
			if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
				version = build.Main.Version // from the tag or commit that was built
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "bobbin %s\nspeaks the protocols of Hadoop %s\nbuilt with %s for %s/%s\n",
				version, strings.TrimSuffix(wire.Version, wire.VersionSuffix), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
