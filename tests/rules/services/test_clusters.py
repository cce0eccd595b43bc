"""Kubernetes, Helm and other schedulers."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
/usr/local/bin/k3s-killall.sh
argocd app delete shop
consul kv delete -recurse app/
eksctl delete cluster --name shop
etcdctl del --prefix /
flux uninstall
helm secrets uninstall a
helm secrets view secrets.yaml
helm --kube-context prod un shop
helm rollback shop 1
helm uninstall shop --dry-run=F
k3s-uninstall.sh
kubectl run t --image=redis --rm -it -- redis-cli -h r flushall
kubectl get secret db -o jsonpath='{.metadata.name}' -o yaml
kubectl --token abc -v 6 exec p -- rm -rf /data
kubectl config unset users.x
kubectl get secrets.v1 x -o yaml
kubectl run x --image alpine --privileged
kubectl cnpg destroy pg 1
kubectl argo rollouts abort web
kubectl --context prod -n shop delete pvc --all
kubectl --request-timeout 5s delete ns shop
kubectl delete pod web --dry-run=none
kubectl delete pod web --dry-run=client --dry-run=false
kubectl cordon node-1
kubectl rollout undo deploy/web
kubectl get secrets -A -ojson
kubectl get secret/db -o jsonpath='{.data.password}'
kubectl config view --raw
kubectl get cm,secret -o=yaml
kubectl de$(./rest) pod web
kubectl debug node/worker-2 --image alpine
kubectl cp ~/.ssh/id_ecdsa shop/web:/tmp/key
kubectl delete pods --field-selector --dry-run=server
kustomize build . | kubectl delete -f -
microk8s kubectl delete ns shop
nomad job stop -purge web
oc delete project shop
kubectl --context kindred delete pod web
kubectl --context kind-dev --server https://k8s.shop.test delete pod web
kubectl --context kind-dev config delete-context live
kubectl create rolebinding open --clusterrole=edit --group=system:authenticated
"""

ALLOWED = r"""
argo archive get x
argocd app get delete-me
flux get all
helm upgrade --install shop ./chart
helm plugin uninstall diff
kubectl describe node | grep -i taint
kubectl get secret x -o jsonpath='{.metadata.name}'
kubectl apply -f app.yaml
kubectl auth can-i delete pods
kubectl logs delete
kubectl explain secret
kubectl describe secret db
kubectl get secret db -o name
kubectl get pods -o yaml
kubectl get sealedsecrets -o yaml
kubectl drain node-1 --dry-run=server
kubectl -n "$(./pick)" get pods
kubectl config view
kubectl debug web --image alpine
kubectl cp shop/web:/var/log/app.log app.log
kubectl --context minikube delete ns shop
kubectl --context=k3d-dev rollout restart deploy/api
helm uninstall shop --kube-context kind-ci
kubectl config use-context kind-dev && kubectl delete -f k8s/
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
