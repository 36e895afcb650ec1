repo:
  namespace: cartneigh
  api: v2.0
