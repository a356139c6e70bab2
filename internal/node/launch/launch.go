// Package launch turns a launch context into what a shim runs, with Hadoop's
// environment, placeholders and quoting.
package launch

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The log files that take what a command does not redirect.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

const (
	scriptFile    = "launch_container.sh"
	tokensFile    = "container_tokens"
	noCredentials = "HDTS\x00\x00\x00"

	// pacedVariable, set to 1, holds a container's output back for its attached reader.
	pacedVariable = "BOBBIN_PACED_OUTPUT"
	// PaceWindowBytes is how far each of the two streams may run ahead of that reader.
	PaceWindowBytes = 4 << 20
	pacePatience    = time.Minute
)

// partHomes are in Hadoop's default class paths. Its scripts set them from HADOOP_HOME, and so do we.
var partHomes = []string{"HADOOP_COMMON_HOME", "HADOOP_HDFS_HOME", "HADOOP_YARN_HOME", "HADOOP_MAPRED_HOME"}

// Config is what is the same for all of a node's containers.
type Config struct {
	Node      id.Node
	HTTPPort  int32
	Services  []protocol.ServiceData // the metadata of each auxiliary service
	Home      string
	ConfDir   string   // may be empty
	Whitelist []string // the daemon's variables that containers inherit
	AdminEnv  []protocol.Variable
	Grace     time.Duration
}

// Site is one container's part of the machine.
type Site struct {
	Layout disk.Layout // the folders that it may use
	Owner  *account.Account
	Env    []string // further variables that it cannot replace
}

// Launcher prepares containers.
type Launcher struct {
	config    Config
	bash      string
	inherited []string
	addOpens  string
	self      *executable
}

// New looks at the daemon's surroundings once, for all containers.
func New(config Config) (*Launcher, error) {
	bash, err := findBash()
	if err != nil {
		return nil, err
	}
	l := &Launcher{config: config, bash: bash, self: findSelf()}
	// As Hadoop's scripts do. The C library's default wastes much of a JVM's container.
	l.inherited = []string{"MALLOC_ARENA_MAX=" + cmp.Or(os.Getenv("MALLOC_ARENA_MAX"), "4")}
	own := map[string]string{"JAVA_HOME": javaHome(), "HADOOP_CONF_DIR": config.ConfDir}
	for _, name := range config.Whitelist {
		if value, ok := os.LookupEnv(name); ok && own[name] == "" {
			l.inherited = append(l.inherited, name+"="+value)
		} else if home := os.Getenv("HADOOP_HOME"); home != "" && slices.Contains(partHomes, name) {
			l.inherited = append(l.inherited, name+"="+home)
		}
	}
	for name, value := range own {
		if value != "" {
			l.inherited = append(l.inherited, name+"="+value)
		}
	}
	if javaVersion(own["JAVA_HOME"]) >= 17 {
		l.addOpens = addOpens
	}
	return l, nil
}

// Mark returns the entry of a container's environment that no other has.
func Mark(workDir string) string {
	return "HADOOP_TOKEN_FILE_LOCATION=" + filepath.Join(workDir, tokensFile)
}

// Prepare makes a container's folders, and returns how to run it. fetched holds
// where each of launch.Files lies. The spec's Record is left to the caller.
func (l *Launcher) Prepare(site Site, grant protocol.Grant, launch protocol.Launch, fetched []string) (shim.Spec, error) {
	layout := site.Layout
	work, logs := layout.WorkDir(grant.User, grant.ID), layout.LogDir(grant.ID)
	own, err := l.ownVariables(site, grant, work, logs)
	if err != nil {
		return shim.Spec{}, err
	}
	script, err := l.script(launch, own, logs)
	if err != nil {
		return shim.Spec{}, err
	}
	spec := shim.Spec{
		Dir: work, Stdout: filepath.Join(logs, Stdout), Stderr: filepath.Join(logs, Stderr),
		Env:         slices.Concat(l.inherited, own), // in bash, the last of a name wins
		GraceMillis: l.config.Grace.Milliseconds(),
	}
	var scriptText []byte
	if command, env, ok := script.evaluate(spec.Env); ok {
		spec.Args, spec.Env, spec.Direct = []string{l.bash, "-c", exportPID + command}, distinct(env), l.direct(command, env)
	} else {
		// bash only reads the script, so it does not matter who still has it open for writing.
		spec.Args, scriptText = []string{l.bash, scriptFile}, script.text()
	}
	if slices.Contains(launch.Env, protocol.Variable{Name: pacedVariable, Value: "1"}) {
		spec.WindowBytes, spec.PatienceMillis = PaceWindowBytes, pacePatience.Milliseconds()
	}
	if owner := site.Owner; owner != nil {
		spec.IDs = append([]uint32{owner.UID, owner.GID}, owner.Groups...)
	}
	if _, err := layout.MakeLogDir(grant.ID, site.Owner); err != nil {
		return spec, err
	}
	if err := layout.MakeApp(grant.User, grant.ID.App(), site.Owner); err != nil {
		return spec, err
	}
	err = site.Owner.Do(func() error { return furnish(work, scriptText, launch, fetched) })
	if site.Owner != nil && errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w: every user must be able to pass through the folders that lead there", err)
	}
	return spec, err
}

// ownVariables returns those that the node sets and a container cannot replace.
// They go straight into the environment, so no shell reads a user's name.
func (l *Launcher) ownVariables(site Site, grant protocol.Grant, work, logs string) ([]string, error) {
	self, err := l.self.path(site)
	if err != nil {
		return nil, err
	}
	c := l.config
	own := []string{
		Mark(work),
		"CONTAINER_ID=" + grant.ID.String(),
		"NM_HOST=" + c.Node.Host,
		"NM_PORT=" + strconv.Itoa(int(c.Node.Port)),
		"NM_HTTP_PORT=" + strconv.Itoa(int(c.HTTPPort)),
		"LOCAL_DIRS=" + strings.Join(site.Layout.AppDirs(grant.User, grant.ID.App()), ","),
		"LOCAL_USER_DIRS=" + strings.Join(site.Layout.UserDirs(grant.User), "/,") + "/",
		"LOG_DIRS=" + logs,
		"USER=" + grant.User,
		"LOGNAME=" + grant.User,
		"HOME=" + c.Home,
		"PWD=" + work,
		"BOBBIN_BIN=" + self,
	}
	for _, s := range c.Services {
		own = append(own, "NM_AUX_SERVICE_"+s.Service+"="+base64.StdEncoding.EncodeToString(s.Data))
	}
	return append(own, site.Env...), nil
}

func furnish(work string, script []byte, launch protocol.Launch, fetched []string) error {
	if err := os.Mkdir(work, 0o750); err != nil {
		return err
	}
	root, err := os.OpenRoot(work)
	if err != nil {
		return err
	}
	defer root.Close()
	credentials := launch.Credentials
	if len(credentials) == 0 {
		credentials = []byte(noCredentials)
	}
	if err = root.WriteFile(tokensFile, credentials, 0o600); err == nil && script != nil {
		err = root.WriteFile(scriptFile, script, 0o700)
	}
	if err != nil {
		return err
	}
	for i, file := range launch.Files {
		if err := link(root, file.Name, fetched[i]); err != nil {
			return fmt.Errorf("could not link %q into the working folder: %w", file.Name, err)
		}
	}
	// Spark and MapReduce point java.io.tmpdir here. A file of the container's may have the name.
	if err := root.Mkdir("tmp", 0o750); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func link(root *os.Root, name, target string) error {
	if name = filepath.Clean(name); !filepath.IsLocal(name) || name == "." {
		return errors.New("the name must be a relative path that stays inside it")
	}
	if dir := filepath.Dir(name); dir != "." {
		if err := root.MkdirAll(dir, 0o750); err != nil {
			return err
		}
	}
	return root.Symlink(target, name)
}
