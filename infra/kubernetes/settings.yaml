# $(NAME) stands for an earlier variable, so the order matters.
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: NATS_TOKEN, valueFrom: {secretKeyRef: {name: drover, key: NATS_TOKEN}}}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: STORE_PASSWORD, valueFrom: {secretKeyRef: {name: drover, key: STORE_PASSWORD}}}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: DROVER_NATS_URL, value: "nats://$(NATS_TOKEN)@nats:4222"}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: DROVER_STORES
    value: "\
      http://drover:$(STORE_PASSWORD)@store-0.store.drover.svc:9000/drover?host=store-0&rack=rack0,\
      http://drover:$(STORE_PASSWORD)@store-1.store.drover.svc:9000/drover?host=store-1&rack=rack1,\
      http://drover:$(STORE_PASSWORD)@store-2.store.drover.svc:9000/drover?host=store-2&rack=rack2"

# For s3:// locations: AWS_* and DROVER_S3_* variables, and the files of ~/.aws.
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value: [{secretRef: {name: drover-s3, optional: true}}]
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: aws-files, mountPath: /home/drover/.aws, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: aws-files, secret: {secretName: drover-aws-files, optional: true}}
