package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/remote"
)

func newJar() *cobra.Command {
	return handedOver(&cobra.Command{
		Use:     "jar FILE [CLASS] [ARG...]",
		Short:   "Run a Java program, through an installed Hadoop",
		Example: "  HADOOP_HOME=/opt/hadoop bobbin jar hadoop-mapreduce-examples.jar pi 4 1000",
	})
}

func newClasspath() *cobra.Command {
	return handedOver(&cobra.Command{
		Use:     "classpath [--glob | --jar FILE]",
		Short:   "Print the class path of an installed Hadoop",
		Example: "  bobbin classpath --glob",
	})
}

// handedOver completes a command that needs Hadoop's jars, and so is Hadoop's to run.
func handedOver(cmd *cobra.Command) *cobra.Command {
	cmd.Long = cmd.Short + `.

Bobbin holds no Java, so this hands over to the Hadoop in $HADOOP_YARN_HOME or
$HADOOP_HOME, or else to the hadoop on $PATH. That is given the configuration
folder that Bobbin's own commands would use.`
	cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, args := cutLeadingConf(args)
		if len(args) > 0 && slices.Contains([]string{"-h", "-help", "--help"}, args[0]) {
			return cmd.Help()
		}
		return handOver(dir, append([]string{cmd.Name()}, args...))
	}
	return cmd
}

// cutLeadingConf leaves a later --conf alone, since that is the Java program's.
func cutLeadingConf(args []string) (dir string, rest []string) {
	if len(args) > 1 && args[0] == "--"+confFlag {
		return args[1], args[2:]
	} else if len(args) > 0 && strings.HasPrefix(args[0], "--"+confFlag+"=") {
		_, dir, _ = strings.Cut(args[0], "=")
		return dir, args[1:]
	}
	return "", args
}

// handOver replaces this process with Hadoop's script.
func handOver(confDir string, args []string) error {
	// A wrapper or a copy of this binary looks like Hadoop until it calls back. A
	// Java program may call back too, but not without end.
	const depthVariable, maxDepth = "BOBBIN_HANDOVERS", 8
	script, err := findHadoop()
	if err != nil {
		return fmt.Errorf("%s needs Hadoop's jars, and %w.\nUnpack a Hadoop 3 release and set HADOOP_HOME to its folder: none of its daemons need run. "+
			"`bobbin run` and `bobbin mapreduce` need no Java", args[0], err)
	}
	depth, _ := strconv.Atoi(os.Getenv(depthVariable))
	if depth >= maxDepth {
		return fmt.Errorf("%s leads back to Bobbin: set HADOOP_HOME to a Hadoop whose bin/yarn is its own", script)
	}
	err = os.Setenv(depthVariable, strconv.Itoa(depth+1))
	if dir, missing := remote.FindConfDir(confDir); missing == nil {
		err = errors.Join(err, os.Setenv("HADOOP_CONF_DIR", dir), os.Unsetenv("YARN_CONF_DIR"))
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("running %s: %w", script, syscall.Exec(script, append([]string{script}, args...), os.Environ()))
}

// findHadoop never takes a yarn from $PATH, which may be the JavaScript tool. Where
// Hadoop's own yarn has been replaced by ours, its hadoop script does the same work.
func findHadoop() (string, error) {
	var candidates, homes []string
	for _, variable := range []string{"HADOOP_YARN_HOME", "HADOOP_HOME"} {
		if home := os.Getenv(variable); home != "" {
			candidates = append(candidates, filepath.Join(home, "bin", "yarn"), filepath.Join(home, "bin", "hadoop"))
			homes = append(homes, "$"+variable+" ("+home+")")
		}
	}
	if len(homes) == 0 {
		candidates, homes = []string{"hadoop"}, []string{"$PATH"}
	}
	self, _ := os.Executable()
	selfInfo, _ := os.Stat(self)
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			if info, err := os.Stat(path); err == nil && !os.SameFile(info, selfInfo) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("there is no Hadoop in %s", strings.Join(homes, " or "))
}
