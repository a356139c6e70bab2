package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
)

// release is set by the linker, for a package. Any other build goes by its tag or commit.
var release string

type versionJSON struct {
	Version  string `json:"version"`
	Hadoop   string `json:"hadoopVersion"`
	Go       string `json:"goVersion"`
	Platform string `json:"platform"`
}

func newVersion() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  bobbin version --json",
		Args:    exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			v := versionJSON{ownVersion(), strings.TrimSuffix(wire.Version, wire.VersionSuffix), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), v)
			}
			format := "bobbin %s\nspeaks the protocols of Hadoop %s\nbuilt with %s for %s\n"
			if cmd.Root().Name() == yarnName { // scripts read the second word
				format = "Hadoop %[2]s\nis the protocol that bobbin %[1]s speaks\nbuilt with %[3]s for %[4]s\n"
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), format, v.Version, v.Hadoop, v.Go, v.Platform)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func ownVersion() string {
	if release != "" {
		return release
	} else if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
