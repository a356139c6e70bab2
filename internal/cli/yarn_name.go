package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// yarnName is what a link to the binary may be called, to stand in for Hadoop's script.
const yarnName = "yarn"

func renameToYarn(cmd *cobra.Command) {
	if !cmd.HasParent() {
		cmd.Use = yarnName
	}
	cmd.Example = strings.ReplaceAll(cmd.Example, " bobbin ", " "+yarnName+" ")
	for _, child := range cmd.Commands() {
		renameToYarn(child)
	}
}

const (
	noTimeline    = "Bobbin has no timeline service, and its manager keeps applications' history"
	noSharedCache = "Bobbin has no shared cache manager"
)

// absentCommands says why each of the yarn script's other commands is not here.
var absentCommands = map[string]string{
	"daemonlog":             "restart the daemon with --loglevel, which ends no container",
	"envvars":               "it describes an installed Hadoop, so run that one's bin/yarn",
	"fs2cs":                 "Bobbin reads fair-scheduler.xml as it is",
	"globalpolicygenerator": noFederation,
	"gpg":                   noFederation,
	"nodeattributes":        noAttributes,
	"proxyserver":           "the manager itself passes on applications' pages",
	"registrydns":           "find a service's instances with `bobbin service lookup`",
	"router":                noFederation,
	"routeradmin":           noFederation,
	"schedulerconf":         "edit the queue files, and run `bobbin rmadmin -refreshQueues`",
	"scmadmin":              noSharedCache,
	"sharedcachemanager":    noSharedCache,
	"timelinereader":        noTimeline,
	"timelineserver":        noTimeline,
}

const logLevelVariable = "HADOOP_LOGLEVEL"

// takeShellOptions acts on the options that Hadoop's script takes before a command, and returns
// the rest. As there, they set variables, and so reach an installed Hadoop too.
func takeShellOptions(args []string) ([]string, error) {
	for ; len(args) > 0; args = args[2:] {
		var err error
		switch args[0] {
		case "--config", "--loglevel":
			if len(args) == 1 {
				return nil, fmt.Errorf("%s needs a value", args[0])
			} else if args[0] == "--config" {
				err = errors.Join(os.Setenv("HADOOP_CONF_DIR", args[1]), os.Unsetenv("YARN_CONF_DIR"))
			} else if _, err = parseLogLevel(args[1]); err == nil {
				err = os.Setenv(logLevelVariable, args[1])
			}
		case "--daemon":
			err = errors.New("--daemon is not supported: the daemons stay in the foreground, so run them with systemctl, as bobbin-resourcemanager and bobbin-nodemanager")
		case "--workers", "--hosts", "--hostnames":
			err = fmt.Errorf("%s is not supported: Bobbin logs in to no other machine, so run the command on each", args[0])
		case "--debug", "--buildpaths":
			err = fmt.Errorf("%s is not supported: it is for Hadoop's shell scripts", args[0])
		default:
			return args, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

// parseLogLevel takes log4j's names. The empty one is INFO.
func parseLogLevel(name string) (slog.Level, error) {
	switch strings.ToUpper(strings.TrimSpace(name)) {
	case "TRACE", "DEBUG":
		return slog.LevelDebug, nil
	case "INFO", "":
		return slog.LevelInfo, nil
	case "WARN":
		return slog.LevelWarn, nil
	case "ERROR", "FATAL":
		return slog.LevelError, nil
	}
	return 0, fmt.Errorf("%q is not a log level: write DEBUG, INFO, WARN or ERROR", name)
}
