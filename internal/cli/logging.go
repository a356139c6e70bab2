package cli

import (
	"cmp"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/local"
)

// logLevels include log4j's, which Hadoop's scripts pass on.
var logLevels = map[string]slog.Level{
	"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError, "fatal": slog.LevelError,
}

// addLogFlags adds a daemon's flags for its log, and returns what reads them.
func addLogFlags(cmd *cobra.Command) func() (local.Logging, error) {
	format := cmd.Flags().String("log-format", "text", "`format` of the log: text or json")
	level := cmd.Flags().String("log-level", "", "lowest `level` that is logged: debug, info, warn or error (default $HADOOP_LOGLEVEL, or info)")
	return func() (local.Logging, error) {
		name := cmp.Or(*level, os.Getenv("HADOOP_LOGLEVEL"), "info")
		least, known := logLevels[strings.ToLower(strings.TrimSpace(name))]
		switch {
		case !known:
			return local.Logging{}, usageErrorf(cmd, "--log-level, or $HADOOP_LOGLEVEL, is %q: use debug, info, warn or error", name)
		case *format != "text" && *format != "json":
			return local.Logging{}, usageErrorf(cmd, "--log-format is %q: use text or json", *format)
		}
		return local.Logging{JSON: *format == "json", Level: least}, nil
	}
}
