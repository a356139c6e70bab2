package clusterapi

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type newApplicationBody struct {
	ID      string       `json:"application-id"`
	Largest resourceInfo `json:"maximum-resource-capability"`
}

func (c call) newApplication(rest.None) (newApplicationBody, error) {
	app, largest, err := c.manager.NewApp()
	return newApplicationBody{app.String(), c.size(largest)}, err
}

type submission struct {
	ID             string            `json:"application-id"`
	Name           string            `json:"application-name"`
	Type           string            `json:"application-type"`
	Queue          string            `json:"queue"`
	Priority       rest.Loose[int32] `json:"priority"`
	Master         launchRequest     `json:"am-container-spec"`
	Size           sizeRequest       `json:"resource"`
	Unmanaged      rest.Loose[bool]  `json:"unmanaged-AM"`
	MaxAttempts    rest.Loose[int32] `json:"max-app-attempts"`
	FailureWindow  rest.Loose[int64] `json:"attempt-failures-validity-interval"`
	KeepContainers rest.Loose[bool]  `json:"keep-containers-across-application-attempts"`
	Label          string            `json:"app-node-label-expression"`
	MasterLabel    string            `json:"am-container-node-label-expression"`
	Reservation    string            `json:"reservation-id"`
	Tags           struct {
		Tag rest.List[string] `json:"tag"`
	} `json:"application-tags"`
}

func (c call) submit(request submission) (none rest.Accepted, _ error) {
	app, err := id.ParseApp(request.ID)
	switch {
	case err != nil:
		return none, rest.BadRequest("application-id: %v; get one from %s/apps/new-application", err, Root)
	case request.Reservation != "":
		return none, rest.BadRequest("there are no reservations here: leave reservation-id out")
	}
	master, err := request.Master.decode()
	size, sizeErr := request.Size.decode(c.manager.Types())
	if err := cmp.Or(err, sizeErr); err != nil {
		return none, err
	}
	s := protocol.Submission{
		ID: app, Name: cmp.Or(request.Name, "N/A"), Type: cmp.Or(request.Type, "YARN"), Queue: cmp.Or(request.Queue, "default"),
		Tags: request.Tags.Tag, Label: request.Label, Unmanaged: request.Unmanaged.Value, Master: master,
		MasterAsks:  []resource.Request{{Place: resource.Anywhere, Size: size, Count: 1, Label: request.MasterLabel}},
		MaxAttempts: request.MaxAttempts.Value, KeepContainers: request.KeepContainers.Value,
		FailureWindow: wire.Duration(request.FailureWindow.Value, time.Millisecond),
	}
	if request.Priority.Given {
		s.Priority = &request.Priority.Value
	}
	return rest.Accepted{Path: Root + "/apps/" + app.String()}, c.manager.Submit(c.Context(), c.caller, s)
}

type sizeRequest struct {
	Memory rest.Loose[int64] `json:"memory"`
	VCores rest.Loose[int64] `json:"vCores"`
	Others struct {
		Each rest.List[amountRequest] `json:"resourceInformation"`
	} `json:"resourceInformations"`
}

type amountRequest struct {
	Name  string            `json:"name"`
	Value rest.Loose[int64] `json:"value"`
	Units string            `json:"units"`
}

func (s sizeRequest) decode(types resource.Types) (v resource.Vector, err error) {
	for _, amount := range s.Others.Each {
		i, known := types.Index(amount.Name)
		if !known {
			return v, rest.BadRequest("this cluster has no resource named %q: list it in yarn.resource-types, or do not ask for it", amount.Name)
		}
		unit := types.At(i).Unit
		if v[i], err = resource.Convert(amount.Value.Value, cmp.Or(amount.Units, unit), unit); err != nil {
			return v, rest.BadRequest("resource %q: %v", amount.Name, err)
		}
	}
	v[resource.Memory], v[resource.VCores] = cmp.Or(s.Memory.Value, v[resource.Memory]), cmp.Or(s.VCores.Value, v[resource.VCores])
	return v, nil
}

type textMap = rest.Map[string, string]

type launchRequest struct {
	Commands struct {
		Command rest.List[string] `json:"command"`
	} `json:"commands"`
	Environment textMap                       `json:"environment"`
	Files       rest.Map[string, fileRequest] `json:"local-resources"`
	ServiceData textMap                       `json:"service-data"`
	ACLs        textMap                       `json:"application-acls"`
	Credentials credentialsRequest            `json:"credentials"`
}

func (l launchRequest) decode() (launch protocol.Launch, err error) {
	launch.Command = l.Commands.Command
	for _, e := range l.Environment.Entry {
		launch.Env = append(launch.Env, protocol.Variable{Name: e.Key, Value: e.Value})
	}
	for _, e := range l.Files.Entry {
		file, err := e.Value.decode(e.Key)
		if err != nil {
			return launch, rest.BadRequest("the local resource %q: %v", e.Key, err)
		}
		launch.Files = append(launch.Files, file)
	}
	for _, e := range l.ServiceData.Entry {
		data, err := decodeBase64(e)
		if err != nil {
			return launch, err
		}
		launch.Services = append(launch.Services, protocol.ServiceData{Service: e.Key, Data: data})
	}
	for _, e := range l.ACLs.Entry {
		switch e.Key {
		case "VIEW_APP":
			launch.ACLs.View = e.Value
		case "MODIFY_APP":
			launch.ACLs.Modify = e.Value
		default:
			return launch, rest.BadRequest("there is no ACL named %q: use VIEW_APP or MODIFY_APP", e.Key)
		}
	}
	launch.Credentials, err = l.Credentials.decode()
	return launch, err
}

type fileRequest struct {
	URL        string            `json:"resource"`
	Type       string            `json:"type"`
	Visibility string            `json:"visibility"`
	Size       rest.Loose[int64] `json:"size"`
	Timestamp  rest.Loose[int64] `json:"timestamp"`
	Pattern    string            `json:"pattern"`
}

func (f fileRequest) decode(name string) (protocol.File, error) {
	source, err := url.Parse(f.URL)
	if err != nil || source.Path == "" {
		return protocol.File{}, rest.BadRequest("%q is not the address of a file, such as hdfs://nn:8020/app.jar", f.URL)
	}
	kind, kindErr := oneOf[protocol.FileKind]("its type", f.Type, "ARCHIVE", "FILE", "PATTERN")
	visibility, err := oneOf[protocol.Visibility]("its visibility", f.Visibility, "PUBLIC", "PRIVATE", "APPLICATION")
	return protocol.File{
		Name: name, Source: *source, Kind: kind, Visibility: visibility, Pattern: f.Pattern, SizeBytes: f.Size.Value, Modified: wire.Time(f.Timestamp.Value),
	}, cmp.Or(kindErr, err)
}

type credentialsRequest struct {
	Tokens  textMap `json:"tokens"`
	Secrets textMap `json:"secrets"`
}

func (c credentialsRequest) decode() ([]byte, error) {
	const most = 1000
	if n := len(c.Tokens.Entry) + len(c.Secrets.Entry); n > most {
		return nil, rest.BadRequest("there are %d tokens and secrets, but at most %d are allowed", n, most)
	}
	var credentials token.Credentials
	for _, e := range c.Tokens.Entry {
		t, err := token.ParseText(e.Value)
		if err != nil {
			return nil, rest.BadRequest("the token %q is not in Hadoop's URL-safe form", e.Key)
		}
		credentials.Set(e.Key, t)
	}
	for _, e := range c.Secrets.Entry {
		secret, err := decodeBase64(e)
		if err != nil {
			return nil, err
		}
		credentials.AddSecret(e.Key, secret)
	}
	return credentials.Bytes(), nil
}

// decodeBase64 takes either alphabet, padded or not.
func decodeBase64(e rest.Entry[string, string]) ([]byte, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(e.Value))
	if err != nil {
		return nil, rest.BadRequest("the value of %q is not base64", e.Key)
	}
	return data, nil
}
