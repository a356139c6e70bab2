package wire

import (
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// EncodeLaunch returns a launch's message.
func EncodeLaunch(l protocol.Launch) *yarnpb.ContainerLaunchContext {
	return &yarnpb.ContainerLaunchContext{
		LocalResources: Each(l.Files, encodeFile),
		Tokens:         l.Credentials,
		ServiceData:    Each(l.Services, EncodeServiceData),
		Environment: Each(l.Env, func(v protocol.Variable) *yarnpb.StringStringMap {
			return &yarnpb.StringStringMap{Key: &v.Name, Value: &v.Value}
		}),
		Command:         l.Command,
		ApplicationAcls: encodeACLs(l.ACLs),
	}
}

// DecodeLaunch is the inverse of [EncodeLaunch].
func DecodeLaunch(m *yarnpb.ContainerLaunchContext) protocol.Launch {
	return protocol.Launch{
		Command: m.GetCommand(),
		Env: Each(m.GetEnvironment(), func(v *yarnpb.StringStringMap) protocol.Variable {
			return protocol.Variable{Name: v.GetKey(), Value: v.GetValue()}
		}),
		Files:       Each(m.GetLocalResources(), decodeFile),
		Credentials: m.GetTokens(),
		Services:    Each(m.GetServiceData(), DecodeServiceData),
		ACLs:        decodeACLs(m.GetApplicationAcls()),
	}
}

// EncodeServiceData returns the message for an auxiliary service's data.
func EncodeServiceData(s protocol.ServiceData) *yarnpb.StringBytesMap {
	return &yarnpb.StringBytesMap{Key: &s.Service, Value: s.Data}
}

// DecodeServiceData is the inverse of [EncodeServiceData].
func DecodeServiceData(m *yarnpb.StringBytesMap) protocol.ServiceData {
	return protocol.ServiceData{Service: m.GetKey(), Data: m.GetValue()}
}

func encodeFile(f protocol.File) *yarnpb.StringLocalResourceMap {
	return &yarnpb.StringLocalResourceMap{Key: &f.Name, Value: &yarnpb.LocalResource{
		Resource:   encodeURL(f.Source),
		Size:       &f.SizeBytes,
		Timestamp:  new(Millis(f.Modified)),
		Type:       new(yarnpb.LocalResourceType(f.Kind)),
		Visibility: new(yarnpb.LocalResourceVisibility(f.Visibility)),
		Pattern:    unlessEmpty(f.Pattern),
	}}
}

func decodeFile(m *yarnpb.StringLocalResourceMap) protocol.File {
	r := m.GetValue()
	return protocol.File{
		Name:       m.GetKey(),
		Source:     decodeURL(r.GetResource()),
		Kind:       protocol.FileKind(r.GetType()),
		Visibility: protocol.Visibility(r.GetVisibility()),
		Pattern:    r.GetPattern(),
		SizeBytes:  r.GetSize(),
		Modified:   Time(r.GetTimestamp()),
	}
}

func encodeURL(u url.URL) *yarnpb.URL {
	port, err := strconv.ParseInt(u.Port(), 10, 32)
	if err != nil {
		port = -1
	}
	return &yarnpb.URL{
		Scheme:   unlessEmpty(u.Scheme),
		Host:     unlessEmpty(u.Hostname()),
		Port:     new(int32(port)),
		File:     &u.Path,
		UserInfo: unlessEmpty(u.User.Username()),
	}
}

func decodeURL(m *yarnpb.URL) url.URL {
	u := url.URL{Scheme: m.GetScheme(), Host: m.GetHost(), Path: m.GetFile()}
	if m.GetPort() > 0 {
		u.Host = net.JoinHostPort(strings.Trim(u.Host, "[]"), strconv.Itoa(int(m.GetPort())))
	}
	if m.GetUserInfo() != "" {
		u.User = url.User(m.GetUserInfo())
	}
	return u
}

func encodeACLs(acls protocol.ACLs) []*yarnpb.ApplicationACLMap {
	var ms []*yarnpb.ApplicationACLMap
	if acls.View != "" {
		ms = append(ms, &yarnpb.ApplicationACLMap{AccessType: yarnpb.ApplicationAccessType_APPACCESS_VIEW_APP.Enum(), Acl: &acls.View})
	}
	if acls.Modify != "" {
		ms = append(ms, &yarnpb.ApplicationACLMap{AccessType: yarnpb.ApplicationAccessType_APPACCESS_MODIFY_APP.Enum(), Acl: &acls.Modify})
	}
	return ms
}

func decodeACLs(ms []*yarnpb.ApplicationACLMap) (acls protocol.ACLs) {
	for _, m := range ms {
		if m.GetAccessType() == yarnpb.ApplicationAccessType_APPACCESS_MODIFY_APP {
			acls.Modify = m.GetAcl()
		} else {
			acls.View = m.GetAcl()
		}
	}
	return acls
}
